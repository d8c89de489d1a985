/* libnetcdf writes only to a path. It gets a scratch file that loses its name once open, so that Ctrl-C
 * leaves nothing behind, and the finished bytes go through data/output.h like any other result. */
#include "calib/cli/convert/convert.h"

#include "data/output.h"

#include <errno.h>
#include <limits.h>
#include <netcdf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_LOG_LIKELIHOOD_BYTES 12e9

static int write_scratch(const char *scratch_path, const rcal_range_saved *saved,
                         const convert_request *request) {
    int file = 0;
    int status = nc_create(scratch_path, NC_NETCDF4 | NC_CLOBBER, &file);
    unlink(scratch_path);
    if (status != NC_NOERR)
        return status;
    status = convert_write_groups(file, saved, request);
    const int closed = nc_close(file);
    return status == NC_NOERR ? closed : status;
}

static rcal_status publish(int scratch, const char *path, rcal_error *error) {
    rcal_output output = {0};
    FILE *stream = NULL;
    rcal_status status = rcal_output_add(&output, path, &stream, error);
    char bytes[1 << 16];
    ssize_t count = 0;
    while (status == RCAL_OK && (count = read(scratch, bytes, sizeof bytes)) > 0)
        fwrite(bytes, 1, (size_t)count, stream);
    if (count < 0)
        status = RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: %s", path, strerror(errno));
    return rcal_output_finish(&output, status, error);
}

static rcal_status export_saved(const rcal_range_saved *saved, const char *path,
                                const convert_request *request, rcal_error *error) {
    const double bytes = (double)(saved->draws.chains * saved->draws.length * saved->rows.count *
                                  (sizeof(double) + sizeof(float)));
    if (request->log_likelihood && bytes > MOST_LOG_LIKELIHOOD_BYTES)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT,
                         "%s: the log-likelihood and replicates would take %.0f GB; the limit is %.0f", path,
                         bytes / 1e9, MOST_LOG_LIKELIHOOD_BYTES / 1e9);
    /* libnetcdf takes a name such as "https://..." for an address, but never one that starts with . or /. */
    char scratch_path[PATH_MAX + 16];
    snprintf(scratch_path, sizeof scratch_path, "%s%s.XXXXXX", *path == '/' ? "" : "./", path);
    const int scratch = mkstemp(scratch_path);
    if (scratch < 0)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: %s", path, strerror(errno));
    const int written = write_scratch(scratch_path, saved, request);
    const char *cause = written == NC_EHDFERR ? "HDF5 failed; is the disk full?" : nc_strerror(written);
    const rcal_status status = written == NC_NOERR
                                   ? publish(scratch, path, error)
                                   : RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: %s", path, cause);
    close(scratch);
    return status;
}

rcal_status convert_to_netcdf(const char *folder, const char *path, const convert_request *request,
                              rcal_error *error) {
    RCAL_AUTO(rcal_range_saved) saved = {0};
    RCAL_TRY(rcal_range_saved_read(folder, &saved, error));
    return export_saved(&saved, path, request, error);
}
