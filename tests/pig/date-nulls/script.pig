r = LOAD 't.tsv' AS (s:chararray, n:int, d:double, t:datetime);
o = FOREACH r GENERATE GetYear(t), ToString(t), ToString(t, 'yyyy'), ToUnixTime(t), ToMilliSeconds(t), DaysBetween(t, t), AddDuration(t, 'P1D');
DUMP o;
