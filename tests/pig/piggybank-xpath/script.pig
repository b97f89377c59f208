DEFINE XPath org.apache.pig.piggybank.evaluation.xml.XPath();
DEFINE XPathAll org.apache.pig.piggybank.evaluation.xml.XPathAll();
r = LOAD 'x.xml' USING org.apache.pig.piggybank.storage.XMLLoader('bk') AS (x:chararray);
DUMP r;
o = FOREACH r GENERATE XPath(x, 'bk/t'), XPath(x, 'bk/@id'), XPath(x, 'bk/p'), XPath(x, 'bk/t[2]/text()'), XPath(x, '//t');
DUMP o;
o = FOREACH r GENERATE XPathAll(x, 'bk/t');
DUMP o;
