"""Turns cell rules into ordinary rules, one for each way to run them.

trace      what each rule reads and writes
regions    where each rule applies; the choice grid
plans      which rules to use, and the dependences between cells
schedules  the orders and traversals that those dependences allow; wavefront fuses stages
sweep      the loops over one box, through fields, vectorize and partial_sums
"""
