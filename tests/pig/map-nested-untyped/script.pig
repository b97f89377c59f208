r = LOAD 'u.tsv' AS (a,b,c,d,e,f,g:map[]);
o = FOREACH r GENERATE g#'c'#'d', (tuple(int,int))g#'a';
DUMP o;
