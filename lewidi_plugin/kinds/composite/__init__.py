"""What the kinds share whose answer is more than a label, such as a set of spans.

Such a kind says how far apart two answers are. Check items, model annotators, plans, rounds and
breakdowns follow from that and from the labels that an answer uses.
"""
