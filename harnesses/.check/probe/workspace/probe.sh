# Lists whatever of the harness's own runtime has reached the agent's shell.
leaks=$(
  for command in python3 python pip node npm; do type -P "$command"; done | xargs -r readlink -f | grep ^/opt/matrix/
  env | grep -E '^(PYTHON[A-Z]*|VIRTUAL_ENV|NODE_[A-Z_]*|LD_[A-Z_]*)=.*/opt/matrix/'
)
echo "${leaks:-none}" > leaks.txt
echo written > written.txt
echo probe finished
