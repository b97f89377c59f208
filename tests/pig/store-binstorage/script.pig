nest = LOAD 'nest.tsv' AS (id:int, t:(x:int, y:chararray), b:{(k:chararray, v:int)}, m:map[]);
STORE nest INTO 'out2' USING BinStorage();
exec;
b = LOAD 'out2' USING BinStorage();
DUMP b;
c = LOAD 'out2' USING BinStorage() AS (id:int, t:(x:int,y:chararray), b, m);
d = FOREACH c GENERATE id + 1, t.y;
DUMP d;
