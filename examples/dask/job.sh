#!/bin/bash
# First: muster software add dask-jobqueue
module load dask-jobqueue
python pi.py
