parts = LOAD 'parts.tsv' AS (id:int, colour:chararray, price:int);
last = FOREACH (GROUP parts BY colour) { top = TOP(1, 0, parts); GENERATE FLATTEN(top); };
kept = FOREACH last { k = parts::id; GENERATE k, parts::price; };
result = FOREACH kept GENERATE id, price, REPLACE('a1 b:', '[[:digit:]]', '*');
DUMP result;
