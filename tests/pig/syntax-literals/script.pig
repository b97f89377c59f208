pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
o = FOREACH pets GENERATE id - 1, id -1, id - -1, -id * 2, (age is null ? 0 : (age > 5 ? 1 : 2)), 'a\tb', '\u00e9', 1.0e-5, 100000000.0, 1.0f / 3, 10L / 4, true;
DUMP o;
