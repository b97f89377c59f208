raw = LOAD 'raw.tsv';
o = FOREACH raw GENERATE (tuple(int,int))$2, (bag{tuple(int)})$2;
DUMP o;
