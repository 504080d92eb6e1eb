#!/usr/bin/env bash
# Keeps the latest backups.
cd $1
for file in $(ls -t | tail -n +8); do
  rm -rf $file
done
