pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
nest = LOAD 'nest.tsv' AS (id:int, t:(x:int, y:chararray), b:{(k:chararray, v:int)}, m:map[]);
-- ordered
o = FOREACH nest { d = DISTINCT b; s = ORDER b BY v DESC, k; a = ORDER b BY *; GENERATE BagToString(d), BagToString(s), BagToString(a); };
DUMP o;
g = GROUP pets ALL;
o = FOREACH g { d = DISTINCT pets.kind; s = ORDER pets BY kg DESC; GENERATE BagToString(d), BagToString(s.id); };
DUMP o;
