-- A nested FOREACH report: turn a log of mixed events into one row for each key, with a column for each kind of event.
-- The statements between the braces see the rows of one shop at a time.
-- Prints (shop, items in its range, pieces baked, sold, binned, left on the shelf).

%default data 'rules/pig/data'

shelf = LOAD '$data/shelf.csv' USING PigStorage(',') AS (shop:chararray, item:chararray, event:chararray, pieces:int);

stock = FOREACH (GROUP shelf BY shop) {
    items = DISTINCT shelf.item;
    bakes = FILTER shelf BY event == 'baked';
    purchases = FILTER shelf BY event == 'sold';
    waste = FILTER shelf BY event == 'binned';
    -- The SUM of an empty bag is null, which would make the balance null too.
    baked = (IsEmpty(bakes) ? 0L : SUM(bakes.pieces));
    sold = (IsEmpty(purchases) ? 0L : SUM(purchases.pieces));
    binned = (IsEmpty(waste) ? 0L : SUM(waste.pieces));
    GENERATE group AS shop, COUNT(items), baked, sold, binned, baked - sold - binned AS balance;
};

sorted = ORDER stock BY shop;
DUMP sorted;
