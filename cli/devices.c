/* corrie devices */
#include "job.h"

static void declare_flags(job *j) {
    (void)j;
}

static void show_cpu(job *j) {
    corrie_context_info info = {.size = sizeof info};
    corrie_context_describe(j->host, &info);
    if (!j->report.json) {
        printf("%-8s%d threads\n", info.device, info.threads);
        return;
    }
    report_begin_object(&j->report, NULL);
    report_string(&j->report, "device", info.device);
    report_integer(&j->report, "threads", info.threads);
    report_end(&j->report);
}

static corrie_status show_gpu(job *j, int index) {
    char device[32], capability[32];
    snprintf(device, sizeof device, "cuda:%d", index);
    corrie_device_info info = {.size = sizeof info};
    const corrie_status status = corrie_device_describe(index, &info);
    if (status != CORRIE_OK)
        return job_fail(j, status, "%s does not answer", device);
    snprintf(capability, sizeof capability, "%d.%d", info.compute_major, info.compute_minor);
    if (!j->report.json) {
        printf("%-8s%s, %.1f GiB, compute capability %s, %d multiprocessors\n", device, info.name,
               (double)info.memory / 0x1p30, capability, (int)info.multiprocessors);
        return CORRIE_OK;
    }
    report_begin_object(&j->report, NULL);
    report_string(&j->report, "device", device);
    report_string(&j->report, "name", info.name);
    report_integer(&j->report, "memory_bytes", info.memory);
    report_string(&j->report, "compute_capability", capability);
    report_integer(&j->report, "multiprocessors", info.multiprocessors);
    report_end(&j->report);
    return CORRIE_OK;
}

static corrie_status run(job *j) {
    TRY(job_start_light(j));
    const char *reason = NULL;
    const int count = corrie_device_count(&reason);
    if (j->report.json)
        report_begin_list(&j->report, "devices");
    show_cpu(j);
    corrie_status status = CORRIE_OK;
    for (int i = 0; i < count && status == CORRIE_OK; i++)
        status = show_gpu(j, i);
    if (j->report.json) {
        report_end(&j->report);
        report_string(&j->report, "no_gpu_reason", count == 0 ? reason : NULL);
    } else if (count == 0) {
        printf("no GPU: %s\n", reason);
    }
    return status;
}

const command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the devices",
    .success = "ok",
    .declare_flags = declare_flags,
    .run = run,
};
