-- Integration: bring sources that disagree on layout, spelling and units to one form, then enrich them with joins.
-- The tills count pieces. The web shop counts dozens, writes dates and codes its own way, and lists unpaid orders.
-- Prints (day, town, pieces at the till, pieces on the web, pieces with no price, takings in pence).

%default data 'rules/pig/data'

shops = LOAD '$data/shops.csv' USING PigStorage(',')
    AS (code:chararray, name:chararray, town:chararray, region:chararray, area:int, visitors:int, grade:chararray);
menu = LOAD '$data/menu.csv' USING PigStorage(',') AS (item:chararray, kind:chararray, pence:int);
till = LOAD '$data/till.csv' USING PigStorage(',') AS (day:chararray, shop:chararray, item:chararray, pieces:int);
web = LOAD '$data/web.csv' USING PigStorage(',')
    AS (placed:chararray, title:chararray, pickup:chararray, dozens:double, paid:chararray);

from_till = FOREACH till GENERATE day, shop, item, pieces, 'till' AS channel;
from_web = FOREACH (FILTER web BY paid == 'Y') GENERATE
    ToString(ToDate(placed, 'dd/MM/yyyy'), 'yyyy-MM-dd') AS day, UPPER(pickup) AS shop, LOWER(title) AS item,
    (int)ROUND(dozens * 12) AS pieces, 'web' AS channel;
orders = UNION from_till, from_web;

located = JOIN orders BY shop, shops BY code USING 'replicated';
-- An outer join, since an inner one would silently drop what the menu lacks.
priced = JOIN located BY item LEFT OUTER, menu BY item;

lines = FOREACH priced GENERATE day AS day, town AS town,
    (channel == 'till' ? pieces : 0) AS at_till,
    (channel == 'web' ? pieces : 0) AS on_web,
    (pence IS NULL ? pieces : 0) AS unpriced,
    pieces * pence AS takings;

daily = FOREACH (GROUP lines BY (day, town)) GENERATE FLATTEN(group) AS (day, town),
    SUM(lines.at_till), SUM(lines.on_web), SUM(lines.unpriced), SUM(lines.takings);
sorted = ORDER daily BY day, town;
DUMP sorted;
