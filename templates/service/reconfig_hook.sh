#!/bin/sh
# Written by "glidein-logs setup". The factory ignores a hook's exit status, so read what it prints.
exec @PROGRAM@ refresh
