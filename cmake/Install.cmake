# What `cmake --install` and the archives hold.

include(GNUInstallDirs)

# THIRD_PARTY_NOTICES.md, followed by the licence of everything that is linked in.
set(notices "${generated_dir}/THIRD_PARTY_NOTICES.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS THIRD_PARTY_NOTICES.md)
file(COPY_FILE "${PROJECT_SOURCE_DIR}/THIRD_PARTY_NOTICES.md" "${notices}")

function(append_notice title file)
  file(READ "${file}" text)
  file(APPEND "${notices}" "\n## ${title}\n\n````text\n${text}\n````\n")
endfunction()

set(linked_libraries ${libraries})
list(REMOVE_ITEM linked_libraries cmocka)
foreach(name IN LISTS linked_libraries)
  append_notice("${name} ${${name}_version}" "${deps_prefix}/licenses/${name}.txt")
endforeach()

if(MINGW)
  find_file(MINGW_LICENSE NAMES COPYING.MinGW-w64-runtime.txt copyright
            PATHS /usr/share/doc/mingw-w64-common /usr/share/licenses/mingw-w64-crt
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The licence of the MinGW-w64 runtime")
  if(MINGW_LICENSE)
    append_notice("MinGW-w64 runtime" "${MINGW_LICENSE}")
  elseif("$ENV{ETWMETER_RELEASE}")
    message(FATAL_ERROR "Set MINGW_LICENSE to the licence file of the MinGW-w64 runtime")
  endif()
endif()

install(TARGETS etwmeter)
install(FILES LICENSE README.md ARCHITECTURE.md CONTRIBUTING.md SECURITY.md "${notices}" TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# Examples: the executable reads none of these unless told to.
install(FILES config/etwmeter.yaml DESTINATION "${CMAKE_INSTALL_DOCDIR}/config")
install(DIRECTORY config/packs config/editor DESTINATION "${CMAKE_INSTALL_DOCDIR}/config")
install(DIRECTORY deploy TYPE DOC PATTERN msi EXCLUDE)
