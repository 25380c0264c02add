"""The half of `gradlint run` that lives in the user's interpreter.

It runs on Python 3.9 and later, where gradlint need not be installed. So it imports the standard
library, itself by relative names, and a framework once the script has imported it.
"""
