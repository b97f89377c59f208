A = load 'pets.tsv' using PigStorage('\t') as (id, name: chararray, kind);
B = foreach A generate id as (i:int), name as n, flatten(TOKENIZE(kind)) as (k);
C = filter B by (i >= 2) and not (n eq 'Bo') and (k is not null) and n matches '.*[a-z]';
D = group C by k parallel 3;
E = foreach D { X = order C by i desc; generate group as k, flatten(X.(i, n)) , COUNT(C) as c:long; }
F = order E by $0 asc, $1 desc parallel 2;
describe E;
dump F;
G = foreach (group A all) generate (int)COUNT(A) * 1.5, (float)COUNT(A)/4;
dump G;
H = cogroup A by id outer, B by i inner;
I = foreach H generate flatten(B), SIZE(A);
describe I;
dump I;
