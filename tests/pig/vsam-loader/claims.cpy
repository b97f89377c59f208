       05 CLAIM-NO PIC 9(3).
       05 PAID PIC 9(3)V99.
