<r><bk id="1"><t>One &amp; two</t>
  <p>3</p></bk>
<bk id="2"><t>Z</t><t>Y</t></bk></r>
