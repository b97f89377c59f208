claims = LOAD 'claims.dat' USING VSAMLoader();
DESCRIBE claims;
total = FOREACH (GROUP claims ALL) GENERATE MAX(claims.CLAIM_NO), SUM(claims.PAID);
DUMP total;
