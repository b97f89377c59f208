visits = LOAD 'visits.tsv' AS (pet:int, vet:chararray, fee:int);
SET pig.datetime.default.tz '+02:00';
o = FOREACH visits GENERATE ToDate('2020-01-01T10:00:00'), ToDate(0L), ToString(ToDate('2020-03-01', 'yyyy-MM-dd', 'America/New_York'), 'yyyy-MM-dd HH:mm Z');
l = LIMIT o 1;
DUMP l;
