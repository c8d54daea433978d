"""Formulas: linear transforms as products of structured matrices, after SPIRAL (Püschel and others,
2005).

    algebra -> rules -> forest -> codelets     straight-line code, for a small size
                               -> stages -> loops     loops over codelets, for any size
"""
