r = LOAD 't.tsv' AS (s:chararray, n:int, d:double, t:datetime);
o = FOREACH r GENERATE TOKENIZE(s, ';|'), STRSPLIT(s), STRSPLIT(s, ''), STRSPLIT(s, '[,;|]', 3), REPLACE(s, '(?i)[AEIOU]', '<$0>'), REPLACE(s, '', '-'), REGEX_EXTRACT(s, '(\\p{L}+)\\W+(\\p{L}+)', 2), REGEX_SEARCH(s, '(\\w)\\b');
DUMP o;
