"""Compiled code: arrays in, arrays out.

Nothing above this package knows which device trains or predicts. The feature step is the CPU's.
"""
