r = LOAD 'visits.tsv';
r = LIMIT r 1;
o = FOREACH r GENERATE ToDate('3/4/21', 'M/d/yy'), ToDate('20210304', 'yyyyMMdd'), ToDate('Thu, 04 Mar 2021 1:02 PM', 'EEE, dd MMM yyyy h:mm a'), ToDate('2021-03-04 10:00:00.5 +0100', 'yyyy-MM-dd HH:mm:ss.S Z'), ToDate('2021-07-04 10', 'yyyy-MM-dd HH', '-08:00'), ToDate('2021-03'), ToDate('2021-03-04T10'), ToDate('2021-03-04 10:11:12'), ToDate(1234567890123L), ToDate('march 2021', 'MMMM yyyy'), ToDate('2021-03-04 10:00 UTC', 'yyyy-MM-dd HH:mm z');
DUMP o;
