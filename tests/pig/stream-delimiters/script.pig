pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
nest = LOAD 'nest.tsv' AS (id:int, t:(x:int, y:chararray), b:{(k:chararray, v:int)}, m:map[]);
s = STREAM pets THROUGH `awk -F'\t' '{print $2"\t"NF}'`;
DESCRIBE s;
DUMP s;
DEFINE c `cut -d, -f2` INPUT(stdin USING PigStreaming(',')) OUTPUT(stdout USING PigStreaming(','));
s = STREAM nest THROUGH c;
DUMP s;
