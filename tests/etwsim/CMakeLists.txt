# The Windows half of the ETW simulator; see docs/simulator.md. Windows looks for a DLL beside the
# executable first, so these stay out of the folder of etwmeter.exe.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(etwsim_dll MODULE clock_windows.c imports_windows.c layouts_windows.c link_windows.c
            records_windows.c)
set_target_properties(etwsim_dll PROPERTIES PREFIX "" OUTPUT_NAME tdh)
target_link_libraries(etwsim_dll PRIVATE ws2_32)

add_executable(etwsim_export export_windows.c)
target_link_libraries(etwsim_export PRIVATE etl)

add_executable(etwsim_probe probe_windows.c)
target_link_libraries(etwsim_probe PRIVATE advapi32 tdh)

add_custom_target(etwsim DEPENDS etwsim_dll etwsim_export etwsim_probe)
