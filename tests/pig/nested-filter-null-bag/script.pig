r = LOAD 'nullbag.tsv' AS (id:int, b:{(n:int)});
o = FOREACH r { f = FILTER b BY n > 1; GENERATE id, f; };
DUMP o;
