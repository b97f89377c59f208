-- Generalisation: trade detail for broader concepts, so that there are fewer rows and trends show.
-- First the place columns are ranked into a hierarchy: the fewer values one has, the higher it stands.
-- Then each shop gives way to its region, and its floor area to a band.
-- Prints (level, column, distinct values), then (region, band, shops, mean daily visitors).

%default data 'rules/pig/data'

shops = LOAD '$data/shops.csv' USING PigStorage(',')
    AS (code:chararray, name:chararray, town:chararray, region:chararray, area:int, visitors:int, grade:chararray);

cells = FOREACH shops GENERATE FLATTEN({('shop', code), ('town', town), ('region', region)})
    AS (heading:chararray, value:chararray);
different = DISTINCT cells;
variety = FOREACH (GROUP different BY heading) GENERATE group AS heading, COUNT(different) AS choices;
ranked = RANK variety BY choices;
levels = ORDER ranked BY choices, heading;
DUMP levels;

broad = FOREACH shops GENERATE region, visitors,
    (CASE WHEN area < 30 THEN 'kiosk' WHEN area < 80 THEN 'counter' ELSE 'cafe' END) AS band;
profile = FOREACH (GROUP broad BY (region, band)) GENERATE
    FLATTEN(group) AS (region, band), COUNT(broad), ROUND_TO(AVG(broad.visitors), 1);
sorted = ORDER profile BY region, band;
DUMP sorted;
