#!/bin/sh
# Tells Spark which GPUs this machine offers: those in CUDA_VISIBLE_DEVICES if it is set, otherwise all.
set -eu

if [ -n "${CUDA_VISIBLE_DEVICES+set}" ]; then
    gpus=$CUDA_VISIBLE_DEVICES
else
    gpus=$(nvidia-smi --query-gpu=index --format=csv,noheader)
fi
addresses=$(echo "$gpus" | tr ', ' '\n\n' | sed -e '/^$/d' -e '/^-1$/d' -e 's/.*/"&"/' | paste -s -d , -)
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
