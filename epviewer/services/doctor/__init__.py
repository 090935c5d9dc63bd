"""`epviewer doctor`: what is installed, what is missing, and the command that mends it.

It must work when libraries are broken, so `report` runs each check in a process of its own, and
the checks import a library only when they come to it. Nothing is downloaded.
"""
