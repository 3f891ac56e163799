"""The rules of mail delivery, as functions of frozen values.

Everything here is synchronous and uses the standard library alone. Time is an argument, in Unix seconds.
"""
