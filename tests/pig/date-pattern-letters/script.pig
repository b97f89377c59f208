r = LOAD 't.tsv' AS (s:chararray, n:int, d:double, t:datetime);
r = FILTER r BY t IS NOT NULL;
o = FOREACH r GENERATE t, ToString(t, 'G C Y x w e E EEEE D MMM MMMM a K h H k m s S SSS Z ZZ \'T\' yy'), GetWeek(t), GetWeekYear(t), ToUnixTime(t), AddDuration(t, 'P1Y1M1W1DT1H1M1.5S'), SubtractDuration(t, 'P-1M'), MonthsBetween(t, ToDate('2000-01-31')), DaysBetween(ToDate('2000-01-31'), t);
DUMP o;
g = GROUP r BY t;
o = FOREACH g GENERATE group;
DUMP o;
