-- Structured to hierarchical: nest flat tables into documents, so that a reader needs no join.
-- Each coastal shop becomes one XML element that holds its address and its till entries.

%default data 'rules/pig/data'
%default out 'hil-out/hierarchy'

shops = LOAD '$data/shops.csv' USING PigStorage(',')
    AS (code:chararray, name:chararray, town:chararray, region:chararray, area:int, visitors:int, grade:chararray);
till = LOAD '$data/till.csv' USING PigStorage(',') AS (day:chararray, shop:chararray, item:chararray, pieces:int);

coastal = FILTER shops BY region == 'coast';
by_shop = COGROUP coastal BY code INNER, till BY shop;

nested = FOREACH by_shop {
    entries = FOREACH till GENERATE day, item, pieces;
    in_order = ORDER entries BY day, item;
    GENERATE FLATTEN(coastal), in_order AS entry;
};

-- A tuple becomes child elements, and a bag repeats its element.
documents = FOREACH nested GENERATE
    code AS code, name AS name, TOTUPLE(town, region) AS address:(town:chararray, region:chararray), entry;
sorted = ORDER documents BY code;

rmf $out
STORE sorted INTO '$out' USING XMLStorage('shops', 'shop');
cat $out
