SET pig.datetime.default.tz 'America/Los_Angeles';
one = LOAD 'one.txt';
times = FOREACH one GENERATE ToDate('2020-03-07', 'yyyy-MM-dd') AS day, ToDate('2020-07-07 23:00 Europe/Paris', 'yyyy-MM-dd HH:mm ZZZ') AS abroad;
result = FOREACH times GENERATE AddDuration(day, 'P2D'), AddDuration(day, 'PT48H'), ToString(day, 'z'), abroad,
    GetDay(ToDate('2015-01-05 22:00 EST', 'yyyy-MM-dd HH:mm z'));
DUMP result;
