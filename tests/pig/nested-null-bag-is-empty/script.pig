r = LOAD 'nullbag.tsv' AS (id:int, b:{(n:int)});
o = FOREACH r { f = ORDER b BY n; d = DISTINCT b; l = LIMIT b 1; GENERATE id, COUNT(f), COUNT(d), l; };
DUMP o;
