parts = LOAD 'parts.tsv' AS (id:int, colour:chararray, price:double);
each = FOREACH (GROUP parts BY id) GENERATE group, FLATTEN(BagToTuple(parts.(price, colour)));
result = FOREACH each GENERATE $1 / 7, colour;
DUMP result;
wide = FOREACH (GROUP parts BY colour) GENERATE group, FLATTEN(BagToTuple(parts.colour));
DUMP wide;
