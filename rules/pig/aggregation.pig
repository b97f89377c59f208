-- Aggregation: get totals at several levels from one statement.
-- ROLLUP climbs a hierarchy (town, region, whole chain). CUBE takes every combination of independent dimensions.
-- Prints (region, town, pieces, pence), then (day, kind, pieces, pence). An empty field stands for "all".

%default data 'rules/pig/data'

shops = LOAD '$data/shops.csv' USING PigStorage(',')
    AS (code:chararray, name:chararray, town:chararray, region:chararray, area:int, visitors:int, grade:chararray);
menu = LOAD '$data/menu.csv' USING PigStorage(',') AS (item:chararray, kind:chararray, pence:int);
till = LOAD '$data/till.csv' USING PigStorage(',') AS (day:chararray, shop:chararray, item:chararray, pieces:int);

located = JOIN till BY shop, shops BY code;
priced = JOIN located BY item, menu BY item;
facts = FOREACH priced GENERATE
    region AS region, town AS town, day AS day, kind AS kind, pieces AS pieces, pieces * pence AS takings;

places = CUBE facts BY ROLLUP(region, town);
by_place = FOREACH places GENERATE FLATTEN(group) AS (region, town), SUM(cube.pieces), SUM(cube.takings);
by_place_sorted = ORDER by_place BY region, town;
DUMP by_place_sorted;

mixes = CUBE facts BY CUBE(day, kind);
by_mix = FOREACH mixes GENERATE FLATTEN(group) AS (day, kind), SUM(cube.pieces), SUM(cube.takings);
by_mix_sorted = ORDER by_mix BY day, kind;
DUMP by_mix_sorted;
