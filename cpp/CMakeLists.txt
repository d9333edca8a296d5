# Portable code is compiled once. It cannot use vectors: simd/lanes.hpp refuses it.
file(GLOB bindings CONFIGURE_DEPENDS binding/*.cpp)
file(GLOB portable CONFIGURE_DEPENDS base/*.cpp basis/*.cpp denoise/plan/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM kernels ${bindings} ${portable})
set(team ${CMAKE_CURRENT_SOURCE_DIR}/base/team.cpp)
list(REMOVE_ITEM portable ${team})

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_library(portable OBJECT ${portable})
target_link_libraries(portable PRIVATE settings)

# Only these two know of the threads' library and of Python, so all else outlives a change of either.
add_library(team OBJECT ${team})
target_link_libraries(team PRIVATE settings threading)
add_library(bindings OBJECT ${bindings})
target_link_libraries(bindings PRIVATE settings pybind11::module)
compile_with(bindings PRIVATE -O1)
# Most of a binding's time goes on pybind11 itself, which is then compiled once.
set_target_properties(bindings PROPERTIES UNITY_BUILD ON)

# One module for each instruction set. In a single binary the kernels would share inline functions,
# and the baseline could end up calling AVX-512 code. Eigen's inline functions even lay out their
# memory by the instruction set, so the kernels' Eigen has a namespace apart from the portable one.
foreach(name IN LISTS instruction_sets)
  add_library(${name}_kernels OBJECT ${kernels})
  target_link_libraries(${name}_kernels PRIVATE settings)
  compile_with(${name}_kernels PRIVATE ${flags_${name}})
  target_compile_definitions(${name}_kernels PRIVATE BESOVFIT_KERNEL Eigen=KernelEigen)
  target_precompile_headers(${name}_kernels PRIVATE <Eigen/Core> <functional> <vector>)

  pybind11_add_module(${name} NO_EXTRAS)
  target_link_libraries(${name} PRIVATE ${name}_kernels portable team bindings)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME native LIBRARY_OUTPUT_DIRECTORY ${name}
                                           ARCHIVE_OUTPUT_DIRECTORY ${name})
  install(TARGETS ${name} LIBRARY DESTINATION besovfit/_core/${name})
endforeach()
