# Writes what scripts/package.py needs to know: the version, and each library that is linked in.

set(inventory "etwmeter ${PROJECT_VERSION}\n")
foreach(name IN LISTS linked_libraries)
  file(SHA256 "${${name}_archive}" hash)
  string(APPEND inventory "${name} ${${name}_version} ${hash}\n")
endforeach()
file(WRITE "${PROJECT_BINARY_DIR}/inventory.txt" "${inventory}")
