/* The files of templates/, embedded at build time. A script is its modules, joined. */
#pragma once

extern const char template_picture_script[], template_report_script[];
extern const char template_graph_style[], template_report_style[];
extern const char template_report_page[];
