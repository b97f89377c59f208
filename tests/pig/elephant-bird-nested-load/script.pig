-- ordered
nested = LOAD 'in.json' USING com.twitter.elephantbird.pig.load.JsonLoader('-nestedLoad') AS (doc:map[]);
tags = FOREACH nested GENERATE (int) doc#'id' + 1, doc#'home'#'city', FLATTEN(doc#'tags');
DUMP tags;
flat = LOAD 'in.json' USING com.twitter.elephantbird.pig.load.JsonLoader();
texts = FOREACH flat GENERATE $0#'home';
DUMP texts;
