nest = LOAD 'nest.tsv' AS (id:int, t:(x:int, y:chararray), b:{(k:chararray, v:int)}, m:map[]);
o = FOREACH nest GENERATE m#'w' + 1, (int)m#'w', CONCAT(m#'h', 'x'), INVERSEMAP(['a'#1,'b'#1]), BagToTuple(b), TOMAP(b);
DUMP o;
