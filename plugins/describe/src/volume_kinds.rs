//! What kubectl shows of each kind of volume, as data.

/// How a field's value is printed.
#[derive(Clone, Copy)]
pub(crate) enum Show {
    Text,
    /// A missing value prints as `<none>`, and an empty one as nothing.
    TextOrNone,
    Number,
    NumberOrNone,
    Flag,
    /// A quantity, which prints as `<unset>` if it is zero.
    Size,
    Commas,
    GoSlice,
    GoMap,
    /// A reference to a Secret, as Go prints a pointer to it.
    GoReference,
}

/// The label with its punctuation, the JSON key, and how to print the value.
pub(crate) type Field = (&'static str, &'static str, Show);

pub(crate) struct Kind {
    /// The volume's key in JSON.
    pub(crate) key: &'static str,
    pub(crate) title: &'static str,
    pub(crate) fields: &'static [Field],
}

use Show::{
    Commas, Flag, GoMap, GoReference, GoSlice, Number, NumberOrNone, Size, Text, TextOrNone,
};

const FS_TYPE: Field = ("FSType:", "fsType", Text);
const PARTITION: Field = ("Partition:", "partition", Number);
const PATH: Field = ("Path:", "path", Text);
const READ_ONLY: Field = ("ReadOnly:", "readOnly", Flag);
const SECRET_NAME: Field = ("SecretName:", "secretName", Text);
const SECRET_REF: Field = ("SecretRef:", "secretRef", GoReference);
const VOLUME_ID: Field = ("VolumeID:", "volumeID", Text);
const VOLUME_NAME: Field = ("VolumeName:", "volumeName", Text);
const OPTIONAL: Field = ("Optional:", "optional", Flag);

/// The sources of a projected volume, by JSON key.
#[rustfmt::skip]
pub(crate) const PROJECTIONS: &[(&str, &[Field])] = &[
    ("secret", &[("SecretName:", "name", Text), OPTIONAL]),
    ("configMap", &[("ConfigMapName:", "name", Text), OPTIONAL]),
    ("serviceAccountToken", &[("TokenExpirationSeconds:", "expirationSeconds", Number)]),
];

const fn kind(key: &'static str, title: &'static str, fields: &'static [Field]) -> Kind {
    Kind { key, title, fields }
}

#[rustfmt::skip]
pub(crate) const KINDS: &[Kind] = &[
    kind("awsElasticBlockStore", "AWSElasticBlockStore (a Persistent Disk resource in AWS)",
        &[VOLUME_ID, FS_TYPE, PARTITION, READ_ONLY]),
    kind("azureDisk", "AzureDisk (an Azure Data Disk mount on the host and bind mount to the pod)",
        &[("DiskName:", "diskName", Text), ("DiskURI:", "diskURI", Text), ("Kind:", "kind", Text),
          FS_TYPE, ("CachingMode:", "cachingMode", Text), READ_ONLY]),
    kind("azureFile", "AzureFile (an Azure File Service mount on the host and bind mount to the pod)",
        &[SECRET_NAME, ("ShareName:", "shareName", Text), READ_ONLY]),
    kind("cephfs", "CephFS (a CephFS mount on the host that shares a pod's lifetime)",
        &[("Monitors:", "monitors", GoSlice), PATH, ("User:", "user", Text),
          ("SecretFile:", "secretFile", Text), SECRET_REF, READ_ONLY]),
    kind("cinder", "Cinder (a Persistent Disk resource in OpenStack)",
        &[VOLUME_ID, FS_TYPE, READ_ONLY, SECRET_REF]),
    kind("configMap", "ConfigMap (a volume populated by a ConfigMap)",
        &[("Name:", "name", Text), OPTIONAL]),
    kind("csi", "CSI (a Container Storage Interface (CSI) volume source)",
        &[("Driver:", "driver", Text), FS_TYPE, READ_ONLY]),
    kind("downwardAPI", "DownwardAPI (a volume populated by information about the pod)",
        &[]),
    kind("emptyDir", "EmptyDir (a temporary directory that shares a pod's lifetime)",
        &[("Medium:", "medium", Text), ("SizeLimit:", "sizeLimit", Size)]),
    kind("ephemeral", "EphemeralVolume (an inline specification for a volume that gets created and deleted with the pod)",
        &[]),
    kind("fc", "FC (a Fibre Channel disk)",
        &[("TargetWWNs:", "targetWWNs", Commas), ("LUN:", "lun", NumberOrNone), FS_TYPE, READ_ONLY]),
    kind("flexVolume", "FlexVolume (a generic volume resource that is provisioned/attached using an exec based plugin)",
        &[("Driver:", "driver", Text), FS_TYPE, SECRET_REF, READ_ONLY, ("Options:", "options", GoMap)]),
    kind("flocker", "Flocker (a Flocker volume mounted by the Flocker agent)",
        &[("DatasetName:", "datasetName", Text), ("DatasetUUID:", "datasetUUID", Text)]),
    kind("gcePersistentDisk", "GCEPersistentDisk (a Persistent Disk resource in Google Compute Engine)",
        &[("PDName:", "pdName", Text), FS_TYPE, PARTITION, READ_ONLY]),
    kind("gitRepo", "GitRepo (a volume that is pulled from git when the pod is created)",
        &[("Repository:", "repository", Text), ("Revision:", "revision", Text)]),
    kind("glusterfs", "Glusterfs (a Glusterfs mount on the host that shares a pod's lifetime)",
        &[("EndpointsName:", "endpoints", Text), PATH, READ_ONLY]),
    kind("hostPath", "HostPath (bare host directory volume)",
        &[PATH, ("HostPathType:", "type", TextOrNone)]),
    kind("image", "Image (a container image or OCI artifact)",
        &[("Reference:", "reference", Text), ("PullPolicy:", "pullPolicy", Text)]),
    kind("iscsi", "ISCSI (an ISCSI Disk resource that is attached to a kubelet's host machine and then exposed to the pod)",
        &[("TargetPortal:", "targetPortal", Text), ("IQN:", "iqn", Text), ("Lun:", "lun", Number),
          ("ISCSIInterface", "iscsiInterface", Text), FS_TYPE, READ_ONLY,
          ("Portals:", "portals", GoSlice), ("DiscoveryCHAPAuth:", "chapAuthDiscovery", Flag),
          ("SessionCHAPAuth:", "chapAuthSession", Flag), SECRET_REF,
          ("InitiatorName:", "initiatorName", TextOrNone)]),
    kind("nfs", "NFS (an NFS mount that lasts the lifetime of a pod)",
        &[("Server:", "server", Text), PATH, READ_ONLY]),
    kind("persistentVolumeClaim", "PersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)",
        &[("ClaimName:", "claimName", Text), READ_ONLY]),
    kind("photonPersistentDisk", "PhotonPersistentDisk (a Persistent Disk resource in photon platform)",
        &[("PdID:", "pdID", Text), FS_TYPE]),
    kind("portworxVolume", "PortworxVolume (a Portworx Volume resource)",
        &[VOLUME_ID]),
    kind("projected", "Projected (a volume that contains injected data from multiple sources)",
        &[]),
    kind("quobyte", "Quobyte (a Quobyte mount on the host that shares a pod's lifetime)",
        &[("Registry:", "registry", Text), ("Volume:", "volume", Text), READ_ONLY]),
    kind("rbd", "RBD (a Rados Block Device mount on the host that shares a pod's lifetime)",
        &[("CephMonitors:", "monitors", GoSlice), ("RBDImage:", "image", Text), FS_TYPE,
          ("RBDPool:", "pool", Text), ("RadosUser:", "user", Text), ("Keyring:", "keyring", Text),
          SECRET_REF, READ_ONLY]),
    kind("scaleIO", "ScaleIO (a persistent volume backed by a block device in ScaleIO)",
        &[("Gateway:", "gateway", Text), ("System:", "system", Text),
          ("Protection Domain:", "protectionDomain", Text), ("Storage Pool:", "storagePool", Text),
          ("Storage Mode:", "storageMode", Text), VOLUME_NAME, FS_TYPE, READ_ONLY]),
    kind("secret", "Secret (a volume populated by a Secret)",
        &[SECRET_NAME, OPTIONAL]),
    kind("storageos", "StorageOS (a StorageOS Persistent Disk resource)",
        &[VOLUME_NAME, ("VolumeNamespace:", "volumeNamespace", Text), FS_TYPE, READ_ONLY]),
    kind("vsphereVolume", "vSphereVolume (a Persistent Disk resource in vSphere)",
        &[("VolumePath:", "volumePath", Text), FS_TYPE, ("StoragePolicyName:", "storagePolicyName", Text)]),
];
