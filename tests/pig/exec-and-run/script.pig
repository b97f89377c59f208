exec -param WHO=ana sub.pig.txt
run -param WHO=raj sub.pig.txt
z = FOREACH w GENERATE pet;
DUMP z;
