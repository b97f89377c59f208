-- Normalisation: put measures of different sizes on one scale, so that none outweighs the rest in a distance.
-- Floor area, daily visitors and inspection grade are scaled to 0..1 (min-max), then each shop finds the most similar.
-- Prints (shop, area, visitors, grade, nearest shop, distance).

%default data 'rules/pig/data'

shops = LOAD '$data/shops.csv' USING PigStorage(',')
    AS (code:chararray, name:chararray, town:chararray, region:chararray, area:int, visitors:int, grade:chararray);

measures = FOREACH shops GENERATE code, (double)area AS area, (double)visitors AS visitors,
    (CASE grade WHEN 'poor' THEN 1.0 WHEN 'fair' THEN 2.0 WHEN 'good' THEN 3.0 WHEN 'excellent' THEN 4.0 END) AS grade;

bounds = FOREACH (GROUP measures ALL) GENERATE
    MIN(measures.area) AS area_low, MAX(measures.area) AS area_high,
    MIN(measures.visitors) AS visitors_low, MAX(measures.visitors) AS visitors_high,
    MIN(measures.grade) AS grade_low, MAX(measures.grade) AS grade_high;

-- `bounds` has one row, so its fields can be read as scalars.
here = FOREACH measures GENERATE code,
    (area - bounds.area_low) / (bounds.area_high - bounds.area_low) AS x,
    (visitors - bounds.visitors_low) / (bounds.visitors_high - bounds.visitors_low) AS y,
    (grade - bounds.grade_low) / (bounds.grade_high - bounds.grade_low) AS z;
there = FOREACH here GENERATE code AS other, x AS u, y AS v, z AS w;

pairs = FILTER (CROSS here, there) BY code != other;
gaps = FOREACH pairs GENERATE code AS code, x AS x, y AS y, z AS z, other AS other,
    SQRT((x - u) * (x - u) + (y - v) * (y - v) + (z - w) * (z - w)) AS gap;

nearest = FOREACH (GROUP gaps BY code) {
    ranked = ORDER gaps BY gap, other;
    closest = LIMIT ranked 1;
    GENERATE FLATTEN(closest);
};

rounded = FOREACH nearest GENERATE code, ROUND_TO(x, 2), ROUND_TO(y, 2), ROUND_TO(z, 2), other, ROUND_TO(gap, 3);
sorted = ORDER rounded BY code;
DUMP sorted;
