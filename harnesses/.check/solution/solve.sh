bash probe.sh
