# The Windows executable's version information, manifest and Event Log messages.

enable_language(RC)
string(REPLACE windres windmc windmc "${CMAKE_RC_COMPILER}")
configure_file(cmake/etwmeter.rc.in "${generated_dir}/etwmeter.rc" @ONLY)
add_custom_command(
  OUTPUT "${generated_dir}/messages.rc"
  COMMAND "${windmc}" -h "${generated_dir}" -r "${generated_dir}"
          "${PROJECT_SOURCE_DIR}/cmake/messages.mc"
  DEPENDS cmake/messages.mc
  VERBATIM)
set_property(SOURCE "${generated_dir}/etwmeter.rc" PROPERTY OBJECT_DEPENDS
             "${generated_dir}/messages.rc" "${PROJECT_SOURCE_DIR}/cmake/etwmeter.manifest")
target_sources(etwmeter PRIVATE "${generated_dir}/etwmeter.rc")
