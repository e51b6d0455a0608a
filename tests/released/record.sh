#!/bin/sh
# Writes the files that every later release must open. README.md says how to run it.
here=$(dirname "$0")
PATH=$1:$PATH

python "$here/surface.py" > surface.json
python "$here/debugger_page.py" > debugger-view.json
clscope run -- python "$here/host.py" save-binaries
clscope trace --capture-kernel blend --dump-dir dump -- python "$here/host.py" launch
mv dump/Replay/Enqueue_*_blend capture && rm -r dump
clscope kernel cases --check mem,races --results results.jsonl
clscope kernel cases/overrun.sim cases/race.sim cases/excused.sim --threads 1 --inst-counts \
  --report report.json --report report.sarif
grep -o '"clscope/v1.*' report.sarif > sarif-fingerprints.txt && rm report.sarif # it names this folder
clscope harden --reporting scale.cl -o hardened.cl --json hardened.json
clscope harden --webcl scale.cl -o hardened-webcl.cl --json hardened-webcl.json
echo help | clscope kernel --interactive cases/twice.sim | sed -n 's/^  \([a-z].\{39\}\) .*/\1/p' |
  sed 's/ *$//' > terminal-commands.txt
