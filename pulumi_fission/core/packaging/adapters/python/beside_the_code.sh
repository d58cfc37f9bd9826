# Installs requirements.txt into the source folder, as the image's `build` does. The bytecode is checked against each
# file's contents, since unzipping changes the file's time, and a module of the user's may take a package's place.
packages="$adapter.packages"
reuse "the dependencies" "@KEY@" "$root" "
  pip3 install -r \"\$SRC_PKG/requirements.txt\" -t $packages --no-compile
  python3 -I -m compileall -qq -j 2 --invalidation-mode checked-hash $packages || true
" "$packages"
for each in "$packages"/* "$packages"/.[!.]*; do
  if [ -e "${each##*/}" ]; then
    echo "${each##*/} is not installed, because the source folder has that name."
  elif [ -e "$each" ]; then
    mv "$each" .
  fi
done
rm -rf "$packages"
