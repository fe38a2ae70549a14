# Each program in bin/ is this script. /mnt/data is a link to the work directory, so without a slash
# after it, `ls -l` would list the link, `find` would find nothing and `cp -r` would copy no file.
name=${1##*/}
shift
words=() ending=/
[[ $name == tar ]] && ending=/. # it drops a slash
for word; do
  [[ $word == /mnt/data ]] && word+=$ending
  words+=("$word")
done
for program in {/usr,}/bin/"$name"; do
  [[ -x $program ]] && exec -a "$name" "$program" "${words[@]}"
done
echo "$name: command not found" >&2
exit 127
